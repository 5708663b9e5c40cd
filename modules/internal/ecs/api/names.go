package api

import (
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"gantry.deploy/moduleutil"
)

// ShortName returns the name in an ARN, such as family:revision, and a name as it is.
func ShortName(nameOrARN string) string {
	parts := moduleutil.Split(nameOrARN, "/")
	return parts[len(parts)-1]
}

// Names reports whether given, which may be a name or an ARN, stands for the ARN that ECS shows.
func Names(given, live string) bool {
	return given == live || !arn.IsARN(given) && ShortName(given) == ShortName(live)
}

// InCluster names something that belongs to a cluster, as in shop/web.
func InCluster(cluster, name string) string { return ShortName(cluster) + "/" + ShortName(name) }
