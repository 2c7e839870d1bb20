-- Puts an app's rollouts off for args[2] ms, in case the caller dies. Gives that time, and the present.
local due = now + args[2]
redis.call("ZADD", key("rollouts-due"), due, args[1])
return {due, now}
