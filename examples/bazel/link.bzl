"""Replaces cc_binary, which would make Bazel download its C++ rules."""

def _linked_program_impl(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.run_shell(
        command = 'cc "$@" -lm',
        arguments = [ctx.actions.args().add("-o", program).add_all(ctx.files.srcs)],
        inputs = ctx.files.srcs,
        outputs = [program],
        mnemonic = "Link",
        use_default_shell_env = True,
    )
    return [DefaultInfo(executable = program)]

linked_program = rule(
    implementation = _linked_program_impl,
    doc = "Links object files with the system's C compiler.",
    attrs = {"srcs": attr.label_list(allow_files = [".o"])},
    executable = True,
)
