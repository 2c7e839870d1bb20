-- Gives 0 for a lease, -1 when none is free, or else how many milliseconds the host stays paused.
local name, holder, limit, ttl = args[1], args[2], tonumber(args[3]), args[4]
local pausedUntil = tonumber(redis.call("ZSCORE", key("paused"), name) or 0)
if pausedUntil > now then return pausedUntil - now end
local holders = key("lease", name)
redis.call("ZREMRANGEBYSCORE", holders, "-inf", now)
if redis.call("ZCARD", holders) >= limit then return -1 end
redis.call("ZADD", holders, now + ttl, holder)
redis.call("PEXPIRE", holders, ttl)
return 0
