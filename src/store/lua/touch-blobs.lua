-- Counts a use of each blob. Gives 1 if all of them are there.
for _, id in ipairs(args) do
  if not touch(id) then return 0 end
end
return 1
