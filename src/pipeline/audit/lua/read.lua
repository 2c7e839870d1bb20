-- Gives the newest args[3] entries from args[1] down to args[2] that are in any of the indexes which follow.
local newest, oldest, count = args[1], args[2], tonumber(args[3])

local function isNewer(a, b)
  return a.ms > b.ms or (a.ms == b.ms and a.sequence > b.sequence)
end

local found = {}
for at = 4, #args do
  local listed = redis.call("XREVRANGE", key("audit-index", redis.sha1hex(args[at])), newest, oldest, "COUNT", count)
  for _, item in ipairs(listed) do
    local ms, sequence = string.match(item[1], "(%d+)-(%d+)")
    table.insert(found, {id = item[1], ms = tonumber(ms), sequence = tonumber(sequence)})
  end
  -- Once there are enough, the other indexes are asked only for what is newer, which for most is nothing.
  if #found >= 2 * count then
    table.sort(found, isNewer)
    for extra = #found, count + 1, -1 do found[extra] = nil end
    oldest = found[count].id
  end
end
table.sort(found, isNewer)

local entries = {}
for _, item in ipairs(found) do
  if #entries == count then break end
  entries[#entries + 1] = redis.call("XRANGE", key("audit"), item.id, item.id)[1]
end
return entries
