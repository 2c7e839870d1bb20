-- Takes a lane, and then the repositories that its placeholders name from now on.
local lane = args[1]
local known = key("lane-placeholders", lane)
for _, repository in ipairs(redis.call("SMEMBERS", known)) do
  redis.call("SREM", key("placeholder-lanes", repository), lane)
end
redis.call("DEL", known)
for at = 2, #args do
  redis.call("SADD", known, args[at])
  redis.call("SADD", key("placeholder-lanes", args[at]), lane)
end
