// Zoom, search and details for a flame graph. Frames come depth first, placed in percent.
"use strict";
(() => {
	const LABELLED_PERCENT = 1;
	const element = id => document.getElementById(id);
	const frames = [], byNode = new Map(), callers = [];

	for (const node of element("frames").children) {
		const [name, figures] = node.firstChild.textContent.split("\n");
		const [x, y, width] = ["x", "y", "width"].map(key => parseFloat(node.getAttribute(key)));

		while (callers.length && callers[callers.length - 1].y <= y)
			callers.pop();
		const frame = { node, name, figures, x, y, width, parent: callers[callers.length - 1] };

		frames.push(frame);
		callers.push(frame);
		byNode.set(node, frame);
	}

	function place({ node, name }, x, width) {
		node.setAttribute("x", x + "%");
		node.setAttribute("width", width + "%");
		if (width < LABELLED_PERCENT) {
			node.querySelector("text")?.remove();
		} else if (!node.querySelector("text")) {
			const label = node.appendChild(document.createElementNS(node.namespaceURI, "text"));

			label.setAttribute("x", 3);
			label.setAttribute("y", 11);
			label.textContent = name;
		}
	}

	function zoom(focus) {
		const below = new Set(), within = new Set([focus]), scale = 100 / focus.width;

		for (let frame = focus.parent; frame; frame = frame.parent)
			below.add(frame);
		for (const frame of frames) {
			if (within.has(frame.parent))
				within.add(frame);
			if (within.has(frame))
				place(frame, (frame.x - focus.x) * scale, frame.width * scale);
			else if (below.has(frame))
				place(frame, 0, 100);
			frame.node.classList.toggle("caller", below.has(frame));
			frame.node.classList.toggle("hidden", !below.has(frame) && !within.has(frame));
		}
		element("reset").classList.toggle("hidden", !focus.parent);
	}

	// What is not a regular expression, such as "operator(", is looked for as it stands.
	function matcher(text) {
		try {
			const pattern = new RegExp(text);

			return name => pattern.test(name) || name.includes(text);
		} catch {
			return name => name.includes(text);
		}
	}

	function search(text) {
		const matches = matcher(text), counted = new Set();
		let percent = 0;

		for (const frame of frames) {
			const hit = Boolean(text && frame.parent && matches(frame.name));

			frame.node.classList.toggle("match", hit);
			if (hit && !counted.has(frame.parent))
				percent += frame.width;
			if (hit || counted.has(frame.parent))
				counted.add(frame);
		}
		element("matched").textContent = text ? `Matched: ${percent.toFixed(2)}%` : "";
	}

	const frameOf = event => byNode.get(event.target.closest("svg"));

	element("frames").addEventListener("click", event => frameOf(event) && zoom(frameOf(event)));
	document.addEventListener("mouseover", event => {
		const frame = frameOf(event);

		element("details").textContent = frame ? `${frame.name}: ${frame.figures}` : "";
	});
	element("reset").addEventListener("click", () => zoom(frames[0]));
	element("search").addEventListener("input", event => search(event.target.value));
	document.addEventListener("keydown", event => {
		const box = element("search");

		if (event.key === "Escape") {
			search(box.value = "");
			zoom(frames[0]);
		} else if (event.target !== box && (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey)))) {
			event.preventDefault();
			box.focus();
		}
	});
})();
