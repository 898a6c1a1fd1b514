package testenv

import (
	"bytes"
	"sync"
)

// Output holds what a running command writes. It is safe to read meanwhile.
type Output struct {
	mu    sync.Mutex
	bytes bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes.String()
}
