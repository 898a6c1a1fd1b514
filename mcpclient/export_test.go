package mcpclient

import "time"

func init() { moment = 20 * time.Millisecond }
