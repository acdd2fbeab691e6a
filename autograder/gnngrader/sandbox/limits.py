"""What a notebook may use, and how a cell is told that it used more."""

from dataclasses import dataclass

from nbformat import NotebookNode, v4

Outputs = list[NotebookNode]


@dataclass(frozen=True)
class Limits:
    # These two are for each cell.
    seconds: int | None = 60
    output_characters: int = 5_000_000
    # For one submission, retries included.
    total_seconds: int | None = None
    memory_mb: int = 4000
    file_mb: int = 200
    disk_mb: int = 1000
    processes: int = 64

    def error(self, name: str) -> NotebookNode:
        most = {
            "TimeLimit": f"ran past the limit of {self.seconds} s",
            "TotalTimeLimit": "was stopped, as the time for the whole notebook was running out",
            "OutputLimit": f"printed past the limit of {self.output_characters:,} characters",
            "MemoryLimit": f"asked for memory past the limit of {self.memory_mb:,} MB",
            "FileLimit": f"wrote a file past the limit of {self.file_mb:,} MB",
            "DiskLimit": f"wrote files past the limit of {self.disk_mb:,} MB in all",
            "ProcessLimit": f"started processes past the limit of {self.processes}",
        }
        return error_output(name, f"This cell {most[name]}.")


def error_output(name: str, message: str) -> NotebookNode:
    return v4.new_output("error", ename=name, evalue=message, traceback=[message])


def errors(outputs: Outputs) -> Outputs:
    return [output for output in outputs if output.output_type == "error"]
