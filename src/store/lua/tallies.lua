-- Counts from within any script, so that a count costs no round trip and is as atomic as its cause.
local function eachStep(change)
  for _, length in ipairs(stepLengths) do
    local index = math.floor(now / length)
    local step = key("tallies", length .. ":" .. index)
    change(step)
    redis.call("PEXPIREAT", step, (index + stepsPerPeriod) * length)
  end
end

local function tally(name, amount)
  redis.call("HINCRBY", key("tallies"), name, amount)
  eachStep(function(step) redis.call("HINCRBY", step, name, amount) end)
end
