#set document(title: [$title], author: "AI agents, run by Research Swarm")
#set page(paper: "a4", margin: (x: 25mm, y: 24mm), numbering: "1")
#set text(font: "Libertinus Serif", size: 11pt)
#set par(justify: true)
#set heading(numbering: "1.1")
#set math.equation(numbering: "(1)")
#show heading: set block(above: 1.6em, below: .9em)
#show heading.where(level: 1): set text(size: 13pt)
#show figure: set block(above: 1.4em, below: 1.4em)
#show figure.caption: set text(size: 9.5pt)
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.where(kind: table): set block(breakable: true)
#show figure.caption: it => block(sticky: it.position == top, it)

#let picture(file, caption) = figure(caption: caption, layout(room => {
  let natural = measure(image(file))
  image(file, width: natural.width * calc.min(0.9, room.width / natural.width, 13cm / natural.height))
}))

#let ruled(alignments, ..cells) = align(center, block(above: 1.2em, below: 1.2em, {
  set text(size: 9.5pt)
  set par(justify: false)
  let (count, cells) = (alignments.len(), cells.pos())
  table(
    columns: count, align: alignments, stroke: none, inset: (x: 6pt, y: 4pt),
    table.hline(stroke: .8pt), table.header(..cells.slice(0, count).map(strong)), table.hline(stroke: .4pt),
    ..cells.slice(count), table.hline(stroke: .8pt),
  )
}))

#align(center, {
  set par(justify: false)
  block(text(size: 17pt, weight: "bold")[$title])
  block(above: 1.3em)[$byline]
})

#pad(x: 10mm, top: 4mm, text(size: 10pt)[*Abstract.* $abstract])

#pad(x: 10mm, block(fill: luma(243), inset: 8pt, width: 100%, text(size: 8.5pt)[$notices]))

$body

$references
