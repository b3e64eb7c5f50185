"""A tool for smolagents: python smolagents_tool.py 'What is the 500th prime?'"""

import sys

import ctrun
from smolagents import InferenceClientModel, Model, Tool, ToolCallingAgent


class RunPython(Tool):
    name = "run_python"
    description = "Runs Python in a sandbox with no network. Variables and files last."
    inputs = {"code": {"type": "string", "description": "The code. Print what you want to see."}}
    output_type = "string"

    def __init__(self, session: ctrun.Session) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.session = session

    def forward(self, code: str) -> str:
        return self.session.repl(code).transcript()


def answer(task: str, model: Model) -> str:
    with ctrun.Client().session() as session:
        # Not a CodeAgent, which would run the model's code in this process.
        return str(ToolCallingAgent([RunPython(session)], model).run(task))


if __name__ == "__main__":
    print(answer(sys.argv[1], InferenceClientModel()))
