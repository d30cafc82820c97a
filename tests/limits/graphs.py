"""Graphs of about any number of nodes, in shapes that strain the passes, the scheduler and the memory planner."""

from writers import FORMATS, Node, attributes, constant, onnx, onnx_graph, onnx_input


def repeated(count, *block):
    """In the block's nodes, "<" is its input, and the last one makes its output."""
    nodes, last = [], "x"
    own = {node.output for node in block}
    for index in range(count // len(block)):
        for node in block:
            inputs = [last if name == "<" else f"{name}{index}" if name in own else name for name in node.inputs]
            nodes.append(node._replace(inputs=inputs, output=f"{node.output}{index}"))
        last = nodes[-1].output
    return nodes, [last]


def chain(count):
    return repeated(count, Node("Tanh", ["<"], "t"))


def fan(count):
    """One tensor has every node for a reader, and each makes an output."""
    nodes = [Node("Tanh", ["x"], f"t{index}") for index in range(count)]
    return nodes, [node.output for node in nodes]


def skips(count):
    """Half of the tensors are alive at once, as in a very deep U-Net."""
    nodes, _ = chain(count // 2)
    for index, skipped in enumerate(nodes[::-1]):
        nodes.append(Node("Add", [nodes[-1].output, skipped.output], f"a{index}"))
    return nodes, [nodes[-1].output]


CONSTANTS = (
    constant("weights", "f", [4, 4, 1, 1], [0.25] * 16)
    + constant("factor", "f", [], [1.0001])
    + constant("zero", "B", [], [128])
    + constant("rows", "q", [2], [16, 4])
    + constant("image", "q", [4], [1, 4, 4, 4])
    + onnx_input("choice", [], "?")
)
CONV = Node("Conv", ["<", "weights"], "c")
BRANCH = onnx_graph([Node("Tanh", ["x"], "b")], ["b"])

# Blocks that some pass or other takes up.
BLOCKS = {
    "residual": [CONV, Node("Relu", ["c"], "r"), Node("Add", ["r", "<"], "a")],
    "quantised": [
        CONV,
        Node("QuantizeLinear", ["c", "factor", "zero"], "q"),
        Node("DequantizeLinear", ["q", "factor", "zero"], "d"),
    ],
    "gated": [Node("Sigmoid", ["<"], "s"), Node("Mul", ["s", "<"], "m")],
    "scales": [Node("Mul", ["<", "factor"], "m")],
    "clamps": [Node("Relu", ["<"], "r")],
    "copies": [Node("Identity", ["<"], "i")],
    "reshapes": [Node("Reshape", ["<", "rows"], "r"), Node("Reshape", ["r", "image"], "i")],
    "transposes": [Node("Transpose", ["<"], "t", attributes(perm=[0, 2, 3, 1]))],
    "shapes": [Node("Shape", ["<"], "s"), Node("Reshape", ["<", "s"], "r"), Node("Tanh", ["r"], "t")],
    "branches": [
        Node("If", ["choice"], "i", attributes(then_branch=BRANCH, else_branch=BRANCH)),
        Node("Add", ["i", "<"], "a"),
    ],
}


def between_convolutions(nodes, outputs):
    """So that the nodes have one to be fused into, and a layout to be chosen for them."""
    first = Node("Conv", ["x", "weights"], "first")
    nodes = [node._replace(inputs=["first" if name == "x" else name for name in node.inputs]) for node in nodes]
    return onnx([first, *nodes, Node("Conv", [outputs[0], "weights"], "last")], ["last"], CONSTANTS)


def joined(count, op, **named):
    """One node reads them all."""
    nodes, outputs = fan(count)
    return onnx([*nodes, Node(op, outputs, "y", attributes(**named))], ["y"])


def models(count):
    for write in FORMATS:
        for shape in chain, fan, skips:
            yield f"{write.__name__} {shape.__name__}", write(*shape(count))
    for name, block in BLOCKS.items():
        yield f"onnx {name}", between_convolutions(*repeated(count, *block))
    nodes, outputs = chain(count)
    yield "onnx unsorted", onnx(nodes[::-1], outputs)
    yield "onnx concatenation", joined(count, "Concat", axis=3)
    yield "onnx sum", joined(count, "Sum")
