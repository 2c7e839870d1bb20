-- Every script starts with this. `args` holds the caller's arguments, and `now` is in milliseconds.
local prefix = ARGV[1]
local args = {}
for index = 2, #ARGV do args[index - 1] = ARGV[index] end
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- `name` is one of those in store/redis/keys.ts.
local function key(name, rest)
  return rest and prefix .. name .. ":" .. rest or prefix .. name
end
