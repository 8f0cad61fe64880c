"""An import-linter contract. Its own ones compare packages, and so miss or overstate a circle of modules."""

import graphlib

from importlinter import Contract, ContractCheck, output


class NoCircle(Contract):
    def check(self, graph, verbose):
        imports = {
            module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules
        }
        try:
            graphlib.TopologicalSorter(imports).prepare()
        except graphlib.CycleError as error:
            return ContractCheck(kept=False, metadata={"circle": error.args[1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" -> ".join(reversed(check.metadata["circle"])))
