//! Seeded C programs that are dense in loops, aliasing pointers, indirect branches and calls that unwind.
//!
//! Statements come from a small set, so paths often share a prefix or suffix. Loops are short and pointers move in
//! small steps from the middle of a large buffer, so that every access is in bounds.

use fastrand::Rng;

pub(super) const FUNCTION_COUNT: usize = 4;
const MAX_DEPTH: usize = 3;

const HEADER: &str = r#"typedef unsigned long word;
void checkpoint(word);
extern word global[4];
#define SUBJECT __attribute__((section("subject"), noinline)) static word
#ifdef __aarch64__
#define PADDING __asm__ volatile("b 1f\n.space 20000\n1:")
#else
#define PADDING __asm__ volatile("jmp 1f\n.space 200\n1:")
#endif
"#;

const SIMPLE_STATEMENTS: [&str; 18] = [
    "p[1] = a;",
    "p[1] = a; p++;",
    "*p = b + 1;",
    "a += *p;",
    "a = *p * *p;",
    "b ^= p[2];",
    "p += (b & 3) + 1;",
    "q[a & 3] = b;",
    "b += q[1] * a;",
    "*q++ = a;",
    "r[b & 7] += a;",
    "a -= r[2];",
    "global[1] = a; b += global[a & 3];",
    "p[(b & 3) + 1] = a + 1; p += b & 1;",
    "a = a / (b | 1) + 7;",
    "checkpoint(a);",
    "checkpoint(b); a++;",
    "if (a % 7 == 1) return b;",
];

struct Generator {
    random: Rng,
    label_count: usize,
}

/// A translation unit that defines `subjects`, an array of [`FUNCTION_COUNT`] function pointers.
pub(super) fn generate_program(seed: u64) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), label_count: 0 };
    let parameters = "word *p, word *q, word *restrict r, word a, word b";
    let mut text = HEADER.to_owned();
    for index in 0..FUNCTION_COUNT {
        let body = [(); 2].map(|()| generator.generate_compound(0)).join("\n");
        text += &format!("SUBJECT f{index}({parameters}) {{\n{body}\nreturn a + b + *p;\n}}\n");
    }
    let names = Vec::from_iter((0..FUNCTION_COUNT).map(|index| format!("f{index}"))).join(", ");
    text + &format!("word (*const subjects[])({parameters}) = {{{names}, 0}};\n")
}

impl Generator {
    fn generate_simple(&mut self) -> String {
        let statement_count = self.random.usize(1..4);
        Vec::from_iter((0..statement_count).map(|_| SIMPLE_STATEMENTS[self.random.usize(..SIMPLE_STATEMENTS.len())]))
            .join(" ")
    }

    fn generate_body(&mut self, depth: usize) -> String {
        if depth < MAX_DEPTH && self.random.u8(..3) == 0 {
            self.generate_compound(depth)
        } else {
            self.generate_simple()
        }
    }

    fn generate_compound(&mut self, depth: usize) -> String {
        let [first_body, second_body] = [(); 2].map(|()| self.generate_body(depth + 1));
        let [prefix, suffix] = [(); 2].map(|()| self.generate_simple());
        let condition = ["a & 4", "a < b", "*p & 1", "(b & 3) == 0"][self.random.usize(..4)];
        self.label_count += 1;
        let id = self.label_count;
        match self.random.u8(..9) {
            0 | 1 => format!(
                "if ({condition}) {{ {prefix} {first_body} {suffix} }} else {{ {prefix} {second_body} {suffix} }}"
            ),
            // The preheader and the latch end with the same `suffix`.
            2..=4 => format!(
                "{{ word n{id} = b & 3; {second_body} {suffix} for (;;) {{ {prefix} if (!n{id}--) break; {first_body} {suffix} }} }}"
            ),
            5 => format!(
                "for (word n{id} = a & 3; n{id}; n{id}--) {{ {first_body} if ({condition}) continue; {second_body} }}"
            ),
            6 => format!(
                "switch (a % 6) {{ case 0: {first_body} {suffix} break; case 1: {prefix} case 2: {suffix} break; \
                 case 3: {second_body} return a; case 4: checkpoint(4); {suffix} break; default: b++; {suffix} }}"
            ),
            7 => format!(
                "{{ static void *const t{id}[] = {{&&x{id}, &&y{id}, &&z{id}}}; goto *t{id}[b % 3]; \
                 x{id}: {suffix} goto e{id}; y{id}: {suffix} goto e{id}; z{id}: {first_body} {suffix} e{id}:; }}"
            ),
            _ => format!("if ({condition}) {{ PADDING; {first_body} }} else {{ {second_body} }} if (b & 8) PADDING;"),
        }
    }
}
