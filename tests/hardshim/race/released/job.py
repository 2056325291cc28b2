import os
import pathlib

pathlib.Path(f"tmp/job.{os.getpid()}").write_text("x")
os.system("echo > tmp/child.$$")
