local holders, holder, ttl = key("lease", args[1]), args[2], args[3]
if redis.call("ZADD", holders, "XX", "CH", now + ttl, holder) == 1 then redis.call("PEXPIRE", holders, ttl) end
