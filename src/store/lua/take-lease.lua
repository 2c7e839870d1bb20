-- Gives 0 for a lease, -1 when none is free, or else how many milliseconds the host stays paused.
-- An urgent taker that is refused reserves a lease, which routine ones then leave free.
local name, holder, limit, ttl = args[1], args[2], tonumber(args[3]), args[4]
local urgent, reservationTtl = args[5] ~= "" and args[5], args[6]
local pausedUntil = tonumber(redis.call("ZSCORE", key("paused"), name) or 0)
if pausedUntil > now then return pausedUntil - now end
local holders, reservations = key("lease", name), key("lease-reservations", name)
redis.call("ZREMRANGEBYSCORE", holders, "-inf", now)
local reserved = urgent and 0 or redis.call("ZCOUNT", reservations, now, "+inf")
if redis.call("ZCARD", holders) + reserved >= limit then
  if urgent then
    redis.call("ZREMRANGEBYSCORE", reservations, "-inf", now)
    redis.call("ZADD", reservations, now + reservationTtl, urgent)
    redis.call("PEXPIRE", reservations, reservationTtl)
  end
  return -1
end
if urgent then redis.call("ZREM", reservations, urgent) end
redis.call("ZADD", holders, now + ttl, holder)
redis.call("PEXPIRE", holders, ttl)
return 0
