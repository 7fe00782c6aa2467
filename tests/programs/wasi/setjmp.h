/* Stands in for <setjmp.h>, which wasi-libc may lack, when Lua is built. Lua's error handling becomes
 * two plain calls of the functions in unwind.s. */
struct lua_State;
void protected_call(void *handler, void (*body)(struct lua_State *, void *), struct lua_State *, void *);
_Noreturn void unwind_to(void *handler);

#define luai_jmpbuf int
#define LUAI_THROW(L, handler) unwind_to(handler)
/* Its one use is in luaD_rawrunprotected, where the action is (*f)(L, ud). */
#define LUAI_TRY(L, handler, action) protected_call(handler, f, L, ud)
