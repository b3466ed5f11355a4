// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "base/alloc.h"
#include "base/file.h"
#include "kube/advice.h"

#define CHART_CERTIFICATE                                                                \
	", or in the chart set kubeletCertificate.hostPath to the certificate's folder " \
	"(AKS: /etc/kubernetes/certs, MicroK8s: /var/snap/microk8s), "                   \
	"or kubeletCertificate.refresh=true if the certificate has changed"

/* The chart's pod gets its rights and the node's files through values, so advice names those. */
static bool is_in_pod(void)
{
	return file_exists(SERVICE_ACCOUNT_DIR "/token");
}

/* Where "make install" puts it, seen from the program, or else where it is in a checkout. */
static char *find_token_manifest(void)
{
	char *program = realpath("/proc/self/exe", NULL), *found = NULL;

	if (program) {
		char *path = xasprintf("%.*s/../share/kcgmap/token.yaml",
				       (int)(strrchr(program, '/') - program), program);

		found = realpath(path, NULL);
		free(path);
	}
	free(program);
	return found ?: xstrdup("packaging/token.yaml");
}

static char *advise_on_token(void)
{
	char *manifest = find_token_manifest(), *advice;

	advice = xasprintf(
		"for labels and owners, give --token-file, --client-cert or --kubeconfig, or run as the cluster's administrator: "
		"kubectl apply -f %s && kubectl -n kube-system get secret kcgmap-node -o go-template='{{base64decode .data.token}}' | "
		"sudo install -Dm600 /dev/stdin " NODE_TOKEN_FILE,
		manifest);
	free(manifest);
	return advice;
}

static char *advise_on_rights(const char *body)
{
	const char *user = strstr(body, "user=");
	bool coarse = strstr(body, "=[proxy]") || strstr(body, "=proxy");

	user = user ? user + strlen("user=") : "this user";
	return xasprintf(
		"grant %.*s the RBAC rule {apiGroups: [\"\"], resources: [%s], verbs: [get]}%s%s",
		(int)strcspn(user, ",)\n"), user,
		coarse ? "nodes/proxy" : "nodes/pods, nodes/configz",
		coarse ? ", the only one that this kubelet knows" : "",
		coarse && is_in_pod() ? ", with the chart's value rbac.nodesProxy=true" : "");
}

char *advise_on_status(long status, const char *body, bool secure,
		       const struct credentials *credentials)
{
	if (status == 403)
		return advise_on_rights(body);
	if (!secure && (status == 400 || status == 401))
		return xstrdup(
			"credentials are never sent over plain HTTP, so use https:// in --kubelet");
	if (status == 401 && (credentials->token || credentials->cert))
		return xstrdup(
			"check that the credentials are current and that the API server is up");
	if (status == 401)
		return advise_on_token();
	if (status / 100 == 3)
		return xstrdup(
			"redirects are not followed, so give --kubelet the kubelet's own URL");
	if (status == 404)
		return xstrdup("check that --kubelet is the kubelet's URL");
	return xstrdup("see the kubelet's log");
}

/* libcurl has no code for it. These are the words of its OpenSSL and GnuTLS back ends. */
static bool has_expired(const char *detail)
{
	return strstr(detail, "has expired") || strstr(detail, "expiration date");
}

char *advise_on_code(CURLcode code, const char *detail, const struct credentials *credentials)
{
	if (code == CURLE_PEER_FAILED_VERIFICATION && has_expired(detail))
		return xstrdup(
			"a kubelet never renews a certificate that it signed itself, so remove kubelet.crt and kubelet.key from /var/lib/kubelet/pki and restart it, or set serverTLSBootstrap: true");
	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return xasprintf(
			"it was checked against %s, so give --ca-file (often /var/lib/kubelet/pki/kubelet.crt) and --tls-server-name%s",
			credentials->authority_origins ?: "the system's CAs",
			is_in_pod() ? CHART_CERTIFICATE : "");
	case CURLE_SSL_CERTPROBLEM:
		return xstrdup(
			"check that the client certificate and key are PEM and belong together");
	case CURLE_SSL_CONNECT_ERROR:
		return xstrdup(
			"check the port in --kubelet, and use http:// for the read-only one");
	case CURLE_FILESIZE_EXCEEDED:
		return xstrdup("check that --kubelet is the kubelet's URL");
	default:
		return xstrdup("check that the kubelet is running, or give its URL with --kubelet");
	}
}
