// Runs a script that exercises Lua's parser, tables, strings, closures, coroutines, errors and collector.
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

static const char script[] =
    "local composite, primes = {}, {}\n"
    "for n = 2, 20000 do\n"
    "  if not composite[n] then primes[#primes + 1] = n for m = n * n, 20000, n do composite[m] = true end end\n"
    "end\n"
    "table.sort(primes, function(a, b) return (a * 7919) % 20011 < (b * 7919) % 20011 end)\n"
    "local text = table.concat(primes, ' ')\n"
    "print(#primes, text:sub(1, 60), text:gsub('(%d)%1', '<%1>'):len(), text:find('1%d-99 '))\n"
    "local Vector = {}\n"
    "Vector.__add = function(a, b) return setmetatable({a[1] + b[1], a[2] // 2 ~ b[2]}, Vector) end\n"
    "Vector.__tostring = function(v) return ('(%5.2f, %x)'):format(v[1], v[2]) end\n"
    "local total = setmetatable({0.5, 1}, Vector)\n"
    "for p in coroutine.wrap(function() for _, p in ipairs(primes) do coroutine.yield(p) end end) do\n"
    "  total = total + {math.sqrt(p), p << 3}\n"
    "end\n"
    "print(total, string.unpack('>i3z', string.pack('>i3z', -77, utf8.char(228, 8364))))\n"
    "for _, source in ipairs{'return 1 +', 'return {} < 1', 'goto done ::done:: return 2^0.5', 'error{}'} do\n"
    "  local chunk, problem = load(source, '=source')\n"
    "  print(problem or (pcall(load(string.dump(chunk)))))\n"
    "end\n"
    "local weak = setmetatable({}, {__mode = 'v'})\n"
    "for _, mode in ipairs{'generational', 'incremental'} do\n"
    "  collectgarbage(mode)\n"
    "  for i = 1, 30000 do weak[i % 50] = {tostring(i):rep(3)} end\n"
    "  collectgarbage() print(mode, next(weak))\n"
    "end\n";

int main(void) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  int failed = luaL_dostring(lua, script);
  if (failed)
    fprintf(stderr, "%s\n", lua_tostring(lua, -1));
  lua_close(lua);
  return failed;
}
