SUMMARY = ""
add_arguments = run = id
