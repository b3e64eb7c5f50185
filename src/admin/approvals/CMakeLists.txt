ctrun_program(ctrun-approvals policy)
