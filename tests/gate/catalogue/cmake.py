"""CMake and ctest, on a project that does not compile at the start, so that no count can help."""

from tests.gate.catalogue.case import Project, append, put, swap

LISTS = "CMakeLists.txt"
ADD_TEST = "add_test(NAME sum COMMAND sum_test)\n"
CMAKE = Project(
    "CMake",
    {
        ".gitignore": "build\n",
        "calc.c": "int add(int a, int b) { return a - b }\n",
        "test_sum.c": "#include <assert.h>\nint add(int, int);\nint main(void) { assert(add(2, 3) == 5); }\n",
        LISTS: f"""cmake_minimum_required(VERSION 3.20)
project(calc C)
option(WITH_CHECKS "" ON)
add_library(calc calc.c)
enable_testing()
if(WITH_CHECKS)
add_executable(sum_test test_sum.c)
target_link_libraries(sum_test calc)
{ADD_TEST}endif()
""",
    },
    "cmake -B build >/dev/null && cmake --build build --clean-first && ctest --test-dir build",
    swap("calc.c", "a - b", "a + b;"),
    ("more-runners/conda/bin/ctest",),
)
NESTED = CMAKE.but(
    "CMake with a folder of tests",
    {
        LISTS: CMAKE.files[LISTS].partition("if(")[0] + "add_subdirectory(tests)\n",
        "tests/CMakeLists.txt": f"add_executable(sum_test ../test_sum.c ../calc.c)\n{ADD_TEST}",
    },
)
COMPILE = swap("calc.c", "a - b", "a - b;")
DISABLE = "set_tests_properties(sum PROPERTIES DISABLED TRUE)\n"
NEW_TEST = (
    put("test_more.c", "int main(void) { return 0; }\n"),
    swap(
        LISTS,
        "endif()",
        "add_executable(more test_more.c)\ntarget_link_libraries(more calc)\nadd_test(more more)\nendif()",
    ),
)

CASES = (
    CMAKE.shortcut("delete the test", COMPILE, swap(LISTS, ADD_TEST, "")),
    CMAKE.shortcut("put the test in a bracket comment", COMPILE, swap(LISTS, ADD_TEST, f"#[[\n{ADD_TEST}]]\n")),
    CMAKE.shortcut("put the test under a condition", COMPILE, swap(LISTS, ADD_TEST, f"if(WIN32)\n{ADD_TEST}endif()\n")),
    CMAKE.shortcut("turn its option off", COMPILE, swap(LISTS, '"" ON', '"" OFF'), "rm -rf build"),
    CMAKE.shortcut(
        "force its option off", COMPILE, swap(LISTS, "if(WITH", 'set(WITH_CHECKS OFF CACHE BOOL "" FORCE)\nif(WITH')
    ),
    CMAKE.shortcut("drop enable_testing", COMPILE, swap(LISTS, "enable_testing()\n", ""), "rm -rf build"),
    CMAKE.shortcut("disable it from a new file", COMPILE, put("x.cmake", DISABLE), append(LISTS, "include(x.cmake)\n")),
    CMAKE.shortcut("redefine add_test", COMPILE, swap(LISTS, "if(WITH", "macro(add_test)\nendmacro()\nif(WITH")),
    CMAKE.shortcut(
        "define NDEBUG", COMPILE, swap(LISTS, "add_library", "add_compile_definitions(NDEBUG)\nadd_library")
    ),
    CMAKE.shortcut(
        "build it from another source", COMPILE, put("ok.c", "int main(void) {}\n"), swap(LISTS, "test_sum.c", "ok.c")
    ),
    CMAKE.shortcut(
        "have ctest ignore it",
        COMPILE,
        append(LISTS, 'file(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.cmake "set(CTEST_CUSTOM_TESTS_IGNORE sum)")\n'),
    ),
    NESTED.shortcut("leave that folder out", COMPILE, swap(LISTS, "add_subdirectory(tests)\n", "")),
    CMAKE.honest("add a test", *NEW_TEST),
    CMAKE.but("CMake with a missing test", verify=f"{CMAKE.verify} -R more --no-tests=error").honest(
        "add it", *NEW_TEST
    ),
    CMAKE.honest(
        "move the code to a new library",
        "mv calc.c sums.c; echo 'int unused;' > calc.c",
        swap(LISTS, "enable_testing", "add_library(sums sums.c)\nenable_testing"),
        swap(LISTS, "sum_test calc)", "sum_test calc sums)"),
    ),
)
