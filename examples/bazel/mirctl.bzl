"""Compiles LLVM bitcode with mirctl. docs/bazel.md explains the rules."""

def _llc_objects_impl(ctx):
    objects = []
    for source in ctx.files.srcs:
        output = ctx.actions.declare_file("_objs/{}/{}.o".format(ctx.label.name, source.short_path.replace("../", "")))
        arguments = ctx.actions.args()
        arguments.add_all(ctx.attr.flags)
        arguments.add("-filetype=obj")
        arguments.add(source)
        arguments.add("-o", output)

        # A worker gets this file's lines as a request. Any other strategy passes the file itself.
        arguments.use_param_file("@%s", use_always = True)
        arguments.set_param_file_format("multiline")
        ctx.actions.run(
            executable = ctx.executable._mirctl,
            arguments = ["bazel", arguments],
            inputs = [source],
            outputs = [output],
            mnemonic = "Llc",
            progress_message = "Compiling " + source.short_path,
            # Lets --action_env set MIRCTL_SERVER, MIRCTL_CREDENTIALS and MIRCTL_LLC.
            use_default_shell_env = True,
            execution_requirements = {
                "supports-multiplex-sandboxing": "1",
                "supports-multiplex-workers": "1",
                "supports-worker-cancellation": "1",
                "supports-workers": "1",
            },
        )
        objects.append(output)
    return [DefaultInfo(files = depset(objects))]

llc_objects = rule(
    implementation = _llc_objects_impl,
    doc = "Compiles each source to an object file, for the srcs of a cc_binary or cc_library.",
    attrs = {
        "flags": attr.string_list(doc = "Flags for llc.", default = ["-O2", "-relocation-model=pic"]),
        "srcs": attr.label_list(doc = "LLVM IR, as bitcode or text.", allow_files = [".bc", ".ll"]),
        "_mirctl": attr.label(default = "@mirctl//:mirctl", allow_single_file = True, executable = True, cfg = "exec"),
    },
)

def _local_mirctl_impl(ctx):
    program = ctx.os.environ.get("MIRCTL") or ctx.which("mirctl")
    if not program:
        fail("mirctl is not on the PATH. Put it there, or set MIRCTL to its absolute path.")
    ctx.symlink(program, "mirctl")
    ctx.file("BUILD", 'exports_files(["mirctl"])\n')

local_mirctl = repository_rule(
    implementation = _local_mirctl_impl,
    doc = "Exposes the installed mirctl as a repository.",
    environ = ["MIRCTL", "PATH"],
    local = True,
)
