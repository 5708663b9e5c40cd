package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// pods finds the container that a request is for. A container's files are made when it is first asked for.
type pods struct {
	server, folder string
	client         *http.Client

	mu         sync.Mutex
	containers map[string]*container
}

// A pod has the fields of Kubernetes' Pod that the node heeds.
type pod struct {
	Metadata struct{ UID string }
	Spec     struct{ InitContainers, Containers []spec }
	Status   struct{ InitContainerStatuses, ContainerStatuses []status }
}

type spec struct {
	Name          string
	Command, Args []string
	Env           []struct{ Name, Value string }
}

type status struct {
	Name         string
	RestartCount int
	State        struct{ Running *struct{} }
}

func newPods(server, authority string, login tls.Certificate, folder string) (*pods, error) {
	pem, err := os.ReadFile(authority)
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM(pem)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities, Certificates: []tls.Certificate{login}}}
	return &pods{server: server, folder: folder, client: &http.Client{Transport: transport}, containers: map[string]*container{}}, err
}

func (p *pods) handle(serve func(http.ResponseWriter, *http.Request, *container, status)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c, state, err := p.find(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		serve(w, r, c, state)
	}
}

// find gives a container new files after each restart, as a runtime does.
func (p *pods) find(namespace, podName, name string) (*container, status, error) {
	response, err := p.client.Get(fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s", p.server, namespace, podName))
	if err != nil {
		return nil, status{}, err
	}
	defer response.Body.Close()
	var found pod
	if err := json.NewDecoder(response.Body).Decode(&found); err != nil {
		return nil, status{}, err
	}
	specs := slices.Concat(found.Spec.InitContainers, found.Spec.Containers)
	statuses := slices.Concat(found.Status.InitContainerStatuses, found.Status.ContainerStatuses)
	specAt := slices.IndexFunc(specs, func(s spec) bool { return s.Name == name })
	statusAt := slices.IndexFunc(statuses, func(s status) bool { return s.Name == name })
	if specAt < 0 || statusAt < 0 {
		return nil, status{}, fmt.Errorf("container not found (%q)", name)
	}

	folder := filepath.Join(p.folder, found.Metadata.UID, fmt.Sprint(name, ".", statuses[statusAt].RestartCount))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.containers[folder] == nil {
		p.containers[folder], err = newContainer(folder, podName, specs[specAt])
	}
	return p.containers[folder], statuses[statusAt], err
}
