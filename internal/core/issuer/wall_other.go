//go:build !(linux && amd64)

package issuer

import "time"

func wallMillis() int64 { return time.Now().UnixMilli() }
