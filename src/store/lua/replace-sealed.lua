-- Replaces a string, or a field of a hash, unless it has changed or gone since it was read.
local name, field, before, after = args[1], args[2], args[3], args[4]
if field == "" then
  if redis.call("GET", name) == before then redis.call("SET", name, after) end
elseif redis.call("HGET", name, field) == before then
  redis.call("HSET", name, field, after)
end
