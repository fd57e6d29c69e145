"""Classifying well-known functions by name, for their effect on the control flow of their callers."""

import re
from typing import Final

from mypy_extensions import i64

ORDINARY: Final = 0
NO_RETURN: Final = 1
NO_RETURN_BY_DEFAULT: Final = 2  # a program may define its own function with this name
RETURN_THUNK: Final = 3
INDIRECT_THUNK: Final = 4
GROWS_STACK: Final = 5

_RESERVED_NO_RETURN_NAMES = """
    _exit _Exit _longjmp __longjmp __longjmp_chk ____longjmp_chk __libc_longjmp __libc_siglongjmp
    __assert __assert2 __assert_fail __assert_fail_base __assert_func __assert_perror_fail __chk_fail
    __fortify_fail __libc_fatal __libc_start_main __pthread_exit __pthread_unwind __pthread_unwind_next
    __stack_chk_fail __stack_chk_fail_local
    _Unwind_Resume __cxa_bad_cast __cxa_bad_typeid __cxa_call_terminate __cxa_call_unexpected
    __cxa_deleted_virtual __cxa_end_cleanup __cxa_pure_virtual __cxa_rethrow __cxa_throw
    __cxa_throw_bad_array_new_length __clang_call_terminate _ZSt9terminatev _ZSt10unexpectedv
    _ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE _ZSt21__glibcxx_assert_failPKciS0_S0_
    __ubsan_handle_builtin_unreachable __ubsan_handle_missing_return
    _gfortran_os_error _gfortran_os_error_at _gfortran_runtime_error _gfortran_runtime_error_at
    _gfortran_stop_numeric _gfortran_stop_string _gfortran_error_stop_numeric _gfortran_error_stop_string
    rust_begin_unwind rust_panic __rust_alloc_error_handler
    __module_put_and_exit __module_put_and_kthread_exit __reiserfs_panic
    _CxxThrowException _invalid_parameter_noinfo_noreturn _invoke_watson __std_terminate __report_gsfailure
    __report_rangecheckfailure ExitProcess ExitThread FreeLibraryAndExitThread
"""
_COMMON_NO_RETURN_NAMES = """
    abort exit quick_exit thrd_exit pthread_exit longjmp siglongjmp err errx verr verrx
    panic do_exit do_group_exit do_task_dead make_task_dead kthread_exit kthread_complete_and_exit
    complete_and_exit fortify_panic usercopy_abort cpu_startup_entry rewind_stack_and_make_dead
"""
_ROLES: Final = {
    **dict.fromkeys(_RESERVED_NO_RETURN_NAMES.split(), NO_RETURN),
    **dict.fromkeys(_COMMON_NO_RETURN_NAMES.split(), NO_RETURN_BY_DEFAULT),
    "__x86_return_thunk": RETURN_THUNK,
}

_NO_RETURN_PATTERN: Final = re.compile(
    r"""
      _Z(?:St|NSt3__1)\d+__throw_
    | \?_X(?:bad_alloc|bad_function_call|invalid_argument|length_error|out_of_range|overflow_error|runtime_error)$
    | __asan_report_(?:load|store)(?:\d+|_n)$
    | __ubsan_handle_\w+_abort$
    | (?:_ZN|_R\w*?)(?:
          4core9panicking\d+(?:panic|assert_failed|unreachable_display)
        | 4core6(?:option|result)13(?:unwrap|expect)_failed
        | 4core(?:5slice5index|3str)\d+slice_[a-z_]+_fail
        | 4core4cell\d+panic_already
        | 5alloc(?:5alloc18handle_alloc_error|7raw_vec(?:17capacity_overflow|12handle_error))
        | 3std(?:9panicking\d+(?:begin_panic|rust_panic)|7process(?:4exit|5abort))
      )
    | runtime\.(?:
          gopanic|throw|fatal|fatalthrow|fatalpanic|Goexit|panicBounds|panicdivide|panicdottype[EI]
        | panicmem|panicmemAddr|panicoverflow|panicshift|panicwrap|(?:goP|p)anic(?:Index|Slice)\w*
        | panicmakeslice(?:len|cap)|panicunsafe\w+
      )(?:\.abi0)?$
    """,
    re.VERBOSE,
)


def classify_function(symbol: str) -> i64:
    """Return the role of the raw name `symbol`, which may have a version suffix."""
    name = symbol.partition("@")[0]
    if name.startswith("__x86_indirect_thunk"):
        return INDIRECT_THUNK
    if name.startswith("runtime.morestack"):
        return GROWS_STACK
    if _NO_RETURN_PATTERN.match(name):
        return NO_RETURN
    return _ROLES.get(name, ORDINARY)
