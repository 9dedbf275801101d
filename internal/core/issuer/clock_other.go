//go:build !(linux && amd64)

package issuer

import "time"

func wallMicros() int64 { return time.Now().UnixMicro() }
