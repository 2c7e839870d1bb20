-- Sets when an app's rollouts are next due, or that none is open, unless there has been news since the turn began.
local app, began, version, due = args[1], tonumber(args[2]), args[3], args[4]
local isSame = (redis.call("HGET", key("rollouts", app), "version") or "") == version
if not isSame or tonumber(redis.call("ZSCORE", key("rollouts-due"), app)) ~= began then return end
if due == "" then redis.call("ZREM", key("rollouts-due"), app) else redis.call("ZADD", key("rollouts-due"), due, app) end
