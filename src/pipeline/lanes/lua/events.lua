-- Events are numbered, so that a reader can tell how many it has missed.
local function appendEvent(...)
  redis.call("XADD", key("events"), "MAXLEN", "~", maxEvents, "*", "number", redis.call("INCR", key("event-count")), ...)
end
