load("//:link.bzl", "linked_program")
load("//:mirctl.bzl", "llc_objects")

llc_objects(
    name = "objects",
    srcs = glob(["src/*"]),
)

linked_program(
    name = "program",
    srcs = [":objects"],
)
