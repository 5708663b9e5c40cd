// Command node serves the requests that an API server sends to a kubelet: exec, on Kubernetes' own streaming server,
// and logs. It is a Go module of its own, so that the product does not depend on that server.
//
// It listens on the Unix socket through which the API server dials everything in its cluster, and refuses any address
// but the node's. So webhooks stay down, and nothing leaves the machine.
package main

import (
	"crypto/tls"
	"flag"
	"log"
	"net"
	"net/http"
)

func main() {
	socket := flag.String("socket", "", "the Unix socket of the API server's egress")
	address := flag.String("address", "", "the node's address and port")
	certificate := flag.String("certificate", "", "the certificate of the cluster's admin, which the node also serves with")
	key := flag.String("key", "", "the key of that certificate")
	server := flag.String("server", "", "the API server's URL")
	authority := flag.String("authority", "", "the certificate of the API server's authority")
	folder := flag.String("folder", "", "where the containers' files are kept")
	flag.Parse()

	pair, err := tls.LoadX509KeyPair(*certificate, *key)
	if err != nil {
		log.Fatal(err)
	}
	pods, err := newPods(*server, *authority, pair, *folder)
	if err != nil {
		log.Fatal(err)
	}
	egress, err := net.Listen("unix", *socket)
	if err != nil {
		log.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("/exec/{namespace}/{pod}/{container}", pods.handle(serveExec))
	routes.Handle("/containerLogs/{namespace}/{pod}/{container}", pods.handle(serveLog))
	log.Fatal(http.Serve(tls.NewListener(tunnels{egress, *address}, &tls.Config{Certificates: []tls.Certificate{pair}}), routes))
}
