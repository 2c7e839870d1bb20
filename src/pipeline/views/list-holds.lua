-- Gives, for each deploy that waits, what for.
local holds = {}
for _, id in ipairs(redis.call("ZRANGE", key("unfinished"), 0, -1)) do
  local state, hold = unpack(redis.call("HMGET", key("deploy", id), "state", "hold"))
  if state == "waiting" and hold then table.insert(holds, cjson.decode(hold).on) end
end
return holds
