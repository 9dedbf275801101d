// Command emptyhttp is the most that net/http can do: a handler that does nothing,
// on a server with no time-outs. It prints its address.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
)

func main() {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(l.Addr())
	log.Fatal(http.Serve(l, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
}
