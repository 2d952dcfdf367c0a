"""Reading Python, JavaScript, TypeScript, Go and Rust: text in, facts out, with no other I/O.

    languages   which language a file is in, and the names that its grammar uses
    syntax      parsing, and walking a syntax tree
    functions   a file's functions
    literals    the values of literals
    results     what a function or a branch gives back
    changes     the lines and functions that a change adds, alters or removes

ast-grep is loaded when the first file is parsed.
"""
