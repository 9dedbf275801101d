// Package kubetest checks deploy/kubernetes and docs/kubernetes.md against a real API
// server. It consists of tests only, which need Linux, and conda-forge's kubernetes-server
// and kubernetes-client in the directory that $FIRN_TEST_KUBERNETES names.
package kubetest
