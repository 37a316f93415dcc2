"""The learners of small networks on the CPU, compiled, and tested against those in autograd/."""
