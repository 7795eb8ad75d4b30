; ModuleID = 'a.c'
source_filename = "a.c"
define void @f( {
  ret void
}
