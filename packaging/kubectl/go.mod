module kubectl-kcgmap

go 1.18
