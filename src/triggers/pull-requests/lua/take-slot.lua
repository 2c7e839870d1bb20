-- Gives 1 if fewer than args[2] merge diffs are under way. A slot that nobody gives back lapses after args[3] ms.
local slots = key("merge-diffs")
redis.call("ZREMRANGEBYSCORE", slots, "-inf", now)
if redis.call("ZCARD", slots) >= tonumber(args[2]) then return 0 end
redis.call("ZADD", slots, now + args[3], args[1])
redis.call("PEXPIRE", slots, args[3])
return 1
