-- Gives 1 to the first server that asks for a turn, unless the check before it is still under way.
local schedule, due, id, everyMs = key("schedule", args[1]), args[2], args[3], args[4]
local last = redis.call("HMGET", schedule, "due", "check")
if last[1] and (tonumber(last[1]) >= tonumber(due) or redis.call("ZSCORE", key("unfinished"), last[2])) then
  return 0
end
redis.call("HSET", schedule, "due", due, "check", id)
redis.call("PEXPIRE", schedule, everyMs + 86400000)
return 1
