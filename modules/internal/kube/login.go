package kube

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"

	"gantry.deploy/modules/internal/util/program"
	"gantry.deploy/moduleutil"
)

const maxCredentialBytes = 1 << 20

// loggingIn has concurrent requests share one run of the program.
var loggingIn sync.Mutex

// A login gets credentials from the kubeconfig's login program, which Kubernetes calls an exec plugin,
// and keeps them in the run's cache. client-go can run such a program too, but it does not tell what
// the program answered, so every task would run it again.
type login struct {
	task    *moduleutil.Task
	program *api.ExecConfig
	// request is the ExecCredential that the program is given.
	request []byte
	// key covers all that could make the program answer for another user or cluster.
	key string
}

func newLogin(task *moduleutil.Task, config *rest.Config) (*login, error) {
	l := &login{task: task, program: config.ExecProvider}
	// The API's versions v1 and v1beta1 have the same fields.
	request := authv1.ExecCredential{TypeMeta: metav1.TypeMeta{Kind: "ExecCredential", APIVersion: l.program.APIVersion}}
	if l.program.ProvideClusterInfo {
		cluster, err := rest.ConfigToExecCluster(config)
		if err != nil {
			return nil, err
		}
		request.Spec.Cluster = &authv1.Cluster{}
		if err := authv1.Convert_clientauthentication_Cluster_To_v1_Cluster(cluster, request.Spec.Cluster, nil); err != nil {
			return nil, err
		}
	}
	var err error
	l.request, err = json.Marshal(request)
	if err != nil {
		return nil, err
	}
	inputs, _ := json.Marshal([]any{config.Host, l.program.Command, l.program.Args, l.program.Env, l.request, program.StableEnvironment(), os.Getuid()})
	l.key = fmt.Sprintf("kubernetes login %x", sha256.Sum256(inputs))
	return l, nil
}

// cached returns nil unless there are credentials that have not expired.
func (l *login) cached() (status *authv1.ExecCredentialStatus) {
	err := json.Unmarshal([]byte(l.task.Cached(l.key)), &status)
	if err != nil || status.ExpirationTimestamp != nil && time.Now().After(status.ExpirationTimestamp.Time) {
		return nil
	}
	return status
}

func (l *login) credentials() (status *authv1.ExecCredentialStatus, err error) {
	loggingIn.Lock()
	defer loggingIn.Unlock()
	status = l.cached()
	if status == nil {
		status, err = l.run()
		if err != nil {
			// The cause is not wrapped, since a program's broken answer would pass for a broken connection.
			return nil, fmt.Errorf("the kubeconfig's login program %s failed: %s", l.program.Command, err.Error())
		}
		data, _ := json.Marshal(status)
		l.task.Cache(l.key, string(data))
	}
	l.task.Secret(status.Token, status.ClientKeyData)
	return status, nil
}

// forget drops credentials that the server refused, unless another request has renewed them since.
func (l *login) forget(refused *authv1.ExecCredentialStatus) {
	loggingIn.Lock()
	defer loggingIn.Unlock()
	if status := l.cached(); status != nil && status.Token == refused.Token && status.ClientKeyData == refused.ClientKeyData {
		l.task.Cache(l.key, "")
	}
}

func (l *login) run() (*authv1.ExecCredentialStatus, error) {
	if l.program.InteractiveMode == api.AlwaysExecInteractiveMode {
		return nil, errors.New("its interactiveMode is Always, and a task has no terminal")
	}
	command := exec.Command(l.program.Command, l.program.Args...)
	command.Env = os.Environ()
	for _, variable := range l.program.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	command.Env = append(command.Env, "KUBERNETES_EXEC_INFO="+string(l.request))
	output, stderr, err := program.Output(command, maxCredentialBytes)
	fmt.Fprint(os.Stderr, stderr)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New(strings.TrimSpace("it is not in PATH. " + l.program.InstallHint))
	} else if err != nil {
		return nil, err
	}
	var answer authv1.ExecCredential
	err = json.Unmarshal(output, &answer)
	switch {
	case err != nil:
		return nil, errors.New("it did not print an ExecCredential as JSON")
	case answer.APIVersion != l.program.APIVersion:
		return nil, fmt.Errorf("it answered in the API version %q, and the kubeconfig names %q", answer.APIVersion, l.program.APIVersion)
	case answer.Status == nil || answer.Status.Token == "" && answer.Status.ClientKeyData == "":
		return nil, errors.New("its answer has neither a token nor a client key")
	}
	if _, err := certificateOf(answer.Status); err != nil {
		return nil, err
	}
	return answer.Status, nil
}

func (l *login) certificate() (*tls.Certificate, error) {
	status, err := l.credentials()
	if err != nil {
		return nil, err
	}
	return certificateOf(status)
}

// certificateOf returns nil if the program gives only a token.
func certificateOf(status *authv1.ExecCredentialStatus) (*tls.Certificate, error) {
	if status.ClientCertificateData == "" && status.ClientKeyData == "" {
		return nil, nil
	}
	pair, err := tls.X509KeyPair([]byte(status.ClientCertificateData), []byte(status.ClientKeyData))
	if err != nil {
		return nil, fmt.Errorf("its client certificate and key are no pair: %w", err)
	}
	return &pair, nil
}

type loginTransport struct {
	*login
	next http.RoundTripper
}

func (t loginTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	status, err := t.credentials()
	if err != nil {
		return nil, err
	}
	if status.Token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+status.Token)
	}
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		t.forget(status)
	}
	return response, err
}
