apiVersion: v1
kind: Config
current-context: one
contexts:
  - {name: one, context: {cluster: one, user: one, namespace: team}}
  - {name: two, context: {cluster: one, user: two}}
clusters:
  - name: one
    cluster:
      server: https://127.0.0.1:6443/prefix
      certificate-authority-data: bm90IGEgY2VydGlmaWNhdGU=
users:
  - name: one
    user:
      token: s3cr3t-of-the-sample
  - name: two
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1
        command: never-run
        args: [a]
        env: [{name: A, value: b}]
        interactiveMode: Never
        provideClusterInfo: true
