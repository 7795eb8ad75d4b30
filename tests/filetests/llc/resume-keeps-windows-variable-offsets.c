// CodeView locates each variable from the frame pointer, whose position depends on state that the text lacks.
// RUN: source %S/Inputs/resume.sh
// RUN: assert_resumes branch-folder --target=x86_64-windows-msvc -g -gcodeview -fno-omit-frame-pointer %s
// RUN: assert_resumes branch-folder --target=aarch64-windows-msvc -g -gcodeview %s
void use(void *);
double get_real(void);
double f(int n, ...) {
  int local = n;
  char dynamic[n];
  __builtin_va_list list;
  __builtin_va_start(list, n);
  double real = get_real();
  use(&local), use(dynamic), use(&list);
  return real + n;
}
