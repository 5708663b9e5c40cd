package main

import (
	"context"
	"errors"

	"gantry.deploy/modules/internal/helm/sources"
	"gantry.deploy/moduleutil"
)

var pullModule = moduleutil.Define(moduleutil.Info{
	Name:    "helm_pull",
	Summary: "Download a Helm chart",
	Description: []string{
		"Saves a chart's archive, or its files, on the target. Check mode downloads it too, and saves nothing.",
		"It takes the options of `kubernetes.core.helm_pull`, and refuses `verify_chart`.",
	},
}, runPull)

type pullOptions struct {
	// The chart: `repository/name`, a name with `repo_url`, the URL of an archive, or an `oci://` reference.
	ChartRef string `option:"required"`
	// The chart's version, or a range such as `^1.2`. The newest stable version if omitted.
	ChartVersion string `excludes:"chart_devel"`
	// Whether the newest version may be a prerelease.
	ChartDevel *bool
	// The folder to save in. It is made if need be.
	Destination string `option:"required,path"`
	// Whether to save the chart's files, in a folder of its name, in place of its archive.
	UntarChart bool `default:"false"`
	// Whether to download a version that is there already, and to make an existing folder hold just the chart's files.
	Force bool `default:"false"`
	// Whether to save the provenance file too. A chart in an OCI registry is refused.
	Provenance bool `default:"false"`
	// The URL of the repository that holds `chart_ref`.
	RepoURL string `name:"repo_url" aliases:"url,chart_repo_url"`
	// The user name for the repository or registry, in place of a stored login.
	RepoUsername string `aliases:"username,chart_repo_username" requires:"repo_password" option:"local"`
	// The password that goes with it.
	RepoPassword string `aliases:"password,chart_repo_password" requires:"repo_username" option:"secret,local"`
	// Whether the credentials also go to another host that the repository's index names.
	PassCredentials bool `default:"false"`
	// Whether to accept any certificate.
	SkipTLSCertsCheck bool `name:"skip_tls_certs_check" aliases:"insecure_skip_tls_verify" default:"false"`
	// A PEM file of the authorities that sign the server's certificate.
	ChartCACert string `name:"chart_ca_cert" option:"path"`
	// A PEM file of the client's certificate.
	ChartSSLCertFile string `name:"chart_ssl_cert_file" option:"path"`
	// A PEM file of that certificate's key.
	ChartSSLKeyFile string `name:"chart_ssl_key_file" option:"path"`
	// Whether to reach an OCI registry without TLS.
	PlainHTTP bool `name:"plain_http" default:"false"`
	// Not supported. Set `provenance`, and run `helm verify`.
	VerifyChart bool `default:"false"`
	// Has no effect without `verify_chart`.
	VerifyChartKeyring string `option:"path"`
	ProgramOptions
}

type pullResult struct {
	// The path of the chart's archive or folder.
	Path string `json:"path"`
	// 0 after a success, and 1 after a failure.
	RC int `json:"rc"`
	Transcript
}

func runPull(ctx context.Context, task *moduleutil.Task, o pullOptions) (result pullResult, err error) {
	if o.ChartDevel != nil && *o.ChartDevel {
		o.ChartVersion = ">0.0.0-0"
	}
	result.Command = command("pull", o.ChartRef, flag("version", o.ChartVersion), flag("repo", o.RepoURL),
		flag("destination", o.Destination), flag("untar", o.UntarChart), flag("prov", o.Provenance))
	finder := sources.Finder{Task: task, CertFile: o.ChartSSLCertFile, KeyFile: o.ChartSSLKeyFile, Options: sources.Options{
		ChartRef: o.ChartRef, ChartRepoURL: o.RepoURL, ChartVersion: o.ChartVersion,
		RepoUsername: o.RepoUsername, RepoPassword: o.RepoPassword, PassCredentials: o.PassCredentials,
		RepoCACert: o.ChartCACert, InsecureSkipTLSVerify: o.SkipTLSCertsCheck, PlainHTTP: o.PlainHTTP,
	}}
	pull := sources.Pull{Finder: finder, Destination: o.Destination, Untar: o.UntarChart, Force: o.Force, Provenance: o.Provenance}
	if o.VerifyChart {
		sources.MaskURLs(task, o.ChartRef, o.RepoURL)
		err = errors.New("verify_chart is not supported: set provenance, and run `helm verify` on the archive")
	} else {
		result.Path, err = pull.Run(ctx)
	}
	returnStderr(task, "", err)
	if err != nil {
		result.RC = 1
	}
	return result, err
}
