package store

// slipCounter counts the slips of the hand between a text and the part of a name
// that is most like it: bytes added, dropped, replaced or swapped with the next.
// It is Myers's bit-parallel search, with Hyyrö's term for swaps: bit i of each
// word stands for row i of the edit table's current column.
type slipCounter struct {
	places [256]uint64 // where the text holds each byte
	length int
}

// newSlipCounter takes a text that is not empty. Only its last 64 bytes count.
func newSlipCounter(text string) *slipCounter {
	text = text[max(0, len(text)-64):]
	c := &slipCounter{length: len(text)}
	for i := range len(text) {
		c.places[text[i]] |= 1 << i
	}
	return c
}

func (c *slipCounter) count(name string) int {
	var falls, level, before uint64
	rises, last := ^uint64(0), uint(c.length-1)%64
	slips, fewest := c.length, c.length
	for i := range len(name) {
		equal := c.places[name[i]]
		swapped := (equal &^ level) << 1 & before
		level = ((equal&rises + rises) ^ rises) | equal | falls | swapped
		grows, shrinks := falls|^(level|rises), level&rises
		slips += int(grows>>last&1) - int(shrinks>>last&1)
		rises, falls, before = shrinks<<1|^(level|grows<<1), level&(grows<<1), equal
		fewest = min(fewest, slips)
	}
	return fewest
}
