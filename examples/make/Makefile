# Builds a C program through bitcode, with mirctl replacing llc. Try: make -j -f examples/make/Makefile
SOURCES := $(dir $(lastword $(MAKEFILE_LIST)))../program
OUT ?= target/make-example
CLANG ?= clang-22

# The only line that differs from a build with llc.
LLC := mirctl --server auto llc

$(OUT)/collatz: $(OUT)/main.o $(OUT)/steps.o
	$(CLANG) $^ -o $@

$(OUT)/%.o: $(OUT)/%.bc
	$(LLC) -O2 -relocation-model=pic -filetype=obj $< -o $@

$(OUT)/%.bc: $(SOURCES)/%.c $(SOURCES)/steps.h | $(OUT)
	$(CLANG) -O2 -fPIC -emit-llvm -c $< -o $@

$(OUT):
	mkdir -p $@
