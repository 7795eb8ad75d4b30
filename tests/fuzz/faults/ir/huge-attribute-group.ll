declare void @f()
attributes #18446744073709551615 = { nounwind }
