@greeting = private constant [18 x i8] c"Hello from mirctl\00"

declare i32 @puts(ptr)

define i32 @main() {
  call i32 @puts(ptr @greeting)
  ret i32 0
}
