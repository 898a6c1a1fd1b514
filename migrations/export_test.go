package migrations

var FillRemovedTools = fillRemovedTools
